-- Reads what ARGV[1] names from KEYS[1], as lines. A page starts at ARGV[2], and has about ARGV[3] lines.
if ARGV[1] == 'latest' then
  return redis.call('GET', KEYS[1]) or '0'
elseif ARGV[1] == 'log' then
  return table.concat(redis.call('ZRANGEBYSCORE', KEYS[1], ARGV[2], '+inf', 'LIMIT', 0, ARGV[3]), '\n')
end
local page = redis.call('HSCAN', KEYS[1], ARGV[2], 'COUNT', ARGV[3])
local lines = { page[1] }
for i = 2, #page[2], 2 do
  lines[#lines + 1] = page[2][i]
end
return table.concat(lines, '\n')
