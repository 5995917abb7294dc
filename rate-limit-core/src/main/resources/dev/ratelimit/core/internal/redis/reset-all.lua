-- Deletes KEYS[2] and the keys after it, and reads one page of a scan from cursor ARGV[1] for pattern ARGV[2].
-- Answers with the next cursor and the keys that it found, separated by zero bytes. A script may touch only
-- the keys that it is given, so the next call deletes those. KEYS[1] leads the call to the right slot.
for i = 2, #KEYS do
  redis.call('DEL', KEYS[i])
end
local page = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000)
table.insert(page[2], 1, page[1])
return table.concat(page[2], '\0')
