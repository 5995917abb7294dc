-- Writes directives, unless the time is past ARGV[1], and trims the log to ARGV[2] changes. Each directive has a key, for
-- the expiries of its kind, and three arguments: its text, its rule, and how many of its kind there may be.
-- Answers with a line for each: the version of its change, 0 if nothing changed, or -1 if there is no room.
local latestKey, logKey, allKey = KEYS[1], KEYS[2], KEYS[3]
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
assert(now <= tonumber(ARGV[1]), 'The write came too late')
local latest = tonumber(redis.call('GET', latestKey))

local function whole(number)
  return string.format('%d', number)
end

-- A key lives a minute longer than its last directive, so that every instance sees the last change.
local function keep(key, expiresAt)
  local life = math.floor(math.max(0, expiresAt - now) / 1000) + 60000
  if redis.call('PTTL', key) < life then
    redis.call('PEXPIRE', key, whole(life))
  end
end

local function dropExpired(expiries)
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', whole(now), 'LIMIT', 0, 4)) do
    redis.call('ZREM', expiries, id)
    redis.call('HDEL', allKey, id)
  end
end

local function log(text, expiresAt)
  local life = redis.call('PTTL', latestKey)
  latest = math.max(now, (latest or 0) + 1)
  redis.call('SET', latestKey, whole(latest), 'PX', whole(math.max(life, 1)))
  redis.call('ZADD', logKey, whole(latest), whole(latest) .. ' ' .. text)
  redis.call('ZREMRANGEBYRANK', logKey, 0, whole(-1 - ARGV[2]))
  keep(latestKey, expiresAt)
  keep(logKey, expiresAt)
  return latest
end

local function write(expiries, text, rule, most)
  local id, expiry = string.match(text, '^(%S+) (%d+)')
  local expiresAt = tonumber(expiry)
  if rule == 'log' then
    return log(text, now)
  elseif expiresAt <= now then
    -- Without a log there is nothing to remove, so a reset needs none of the commands that directives use.
    if not latest or redis.call('ZREM', expiries, id) == 0 then
      return 0
    end
    redis.call('HDEL', allKey, id)
    return log(text, now)
  end
  dropExpired(expiries)
  local old = tonumber(redis.call('ZSCORE', expiries, id))
  if old and old > now and (rule == 'absent' or (rule == 'later' and old >= expiresAt)) then
    return 0
  elseif not old and redis.call('ZCARD', expiries) >= tonumber(most) then
    return -1
  end
  redis.call('ZADD', expiries, expiry, id)
  redis.call('HSET', allKey, id, text)
  keep(expiries, expiresAt)
  keep(allKey, expiresAt)
  return log(text, expiresAt)
end

local versions = {}
for i = 1, #KEYS - 3 do
  versions[i] = whole(write(KEYS[3 + i], ARGV[3 * i], ARGV[3 * i + 1], ARGV[3 * i + 2]))
end
return table.concat(versions, '\n')
