-- Answers with the server's maxmemory-policy. KEYS[1] only leads the call to a primary.
return string.match(redis.call('INFO', 'memory'), 'maxmemory_policy:(%S+)') or 'noeviction'
