-- Deletes the keys that match ARGV[2] in one page of a scan from cursor ARGV[1], and answers with the next cursor.
-- KEYS[1] only leads the call to the slot that those keys are in.
local page = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000)
for _, key in ipairs(page[2]) do
  redis.call('DEL', key)
end
return page[1]
