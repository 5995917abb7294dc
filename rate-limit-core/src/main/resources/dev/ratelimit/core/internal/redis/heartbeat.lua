-- Counts instance ARGV[1] as alive for ARGV[2] milliseconds. Answers with the live instances, and 1 if it is new.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local joined = redis.call('ZADD', KEYS[1], string.format('%d', now + ARGV[2]), ARGV[1])
if ARGV[2] ~= '0' then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', string.format('%d', now))
return struct.pack('>I4I4', redis.call('ZCARD', KEYS[1]), joined)
