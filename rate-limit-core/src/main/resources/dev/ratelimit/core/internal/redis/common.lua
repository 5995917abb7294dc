-- This file, the algorithms and decide.lua are joined into one script.
--
-- Every number is a whole one below 2^53, so doubles hold it exactly. Times are microseconds.
-- A counter `c` is a table with its limit (count, period, capacity, maxUsage) and its state. An algorithm has:
--   load(c)                 reads the state and brings it to c.at, the later of now and the last charge
--   level(c)                the usage as a whole number, less a credit in 1/period
--   add(c, cost, time)      charges a cost that was admitted at a time up to c.at
--   refund(c, cost, time)
--   snapshot(c, coming)     the numbers of Snapshot.java, before `coming` is added
--   save(c)

local call, spread, pack, unpack = redis.call, unpack, struct.pack, struct.unpack
local floor, fmod, min, max = math.floor, math.fmod, math.min, math.max

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

local function divide(a, d)
  local rest = fmod(a, d)
  return (a - rest) / d, rest
end

-- (a * b + c) / d and the remainder, for c < d < 2^45. A quotient past 2^53 is only roughly right.
local function mulDiv(a, b, c, d)
  local sum = a * b + c
  if sum < 2 ^ 53 then
    return divide(sum, d)
  end
  local whole, part = divide(b, d)
  local quotient, rest = 0, 0
  for shift = 49, 0, -7 do
    local carry
    carry, rest = divide(rest * 128 + floor(a / 2 ^ shift) % 128 * part, d)
    quotient = quotient * 128 + carry
  end
  local carry, last = divide(rest + c, d)
  return a * whole + quotient + carry, last
end

local function windowOf(c, time)
  return time - fmod(time, c.period)
end

-- Rounded up, and written out because some versions of Redis would pass 1e9 on as such.
local function millisUntil(time)
  return string.format('%d', (time - now) / 1000 + 2)
end

-- Every algorithm but the log stores six doubles. `born` is the time of the first charge, by which a refund
-- can tell a counter that was reset; count and capacity are those of the last charge.
local function loadFields(c)
  local value = call('GET', c.key)
  if not value then
    c.at, c.used, c.extra = now, 0, 0
    return now
  end
  local at, count, capacity
  at, c.used, c.extra, count, capacity, c.born = unpack('>dddddd', value)
  c.at = max(at, now)
  c.lowered = c.count < count or c.capacity < capacity
  if c.refunding then
    -- A refund keeps the counter's own limit; a lower one may have written the charge off already.
    c.void = count < c.count or capacity < c.capacity or (c.born > c.chargedAt and not c.reported)
    c.count, c.capacity, c.lowered = count, capacity, false
  end
  return at
end

local function saveFields(c, replenishedAt)
  if c.changed then
    local value = pack('>dddddd', c.at, c.used, c.extra, c.count, c.capacity, c.born or c.at)
    call('SET', c.key, value, 'PX', millisUntil(max(replenishedAt, now)))
  end
end

local function snapshotFields(c)
  return c.at, c.used, c.extra, 0, 0
end

