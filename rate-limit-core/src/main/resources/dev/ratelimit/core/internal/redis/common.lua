-- This file, the algorithms and decide.lua are joined into one script.
--
-- Every number is a whole one below 2^53, so a double holds it exactly. Times are in microseconds.
-- A counter `c` is a table with its limit (the numbers of Limit.java) and its state. It starts out
-- empty. Each algorithm has these functions:
--   load(c)                 reads the state and brings it to c.at, the later of now and the last charge
--   level(c)                returns the usage rounded up, and the credit in 1/period that the rounding added
--   add(c, cost, time)      charges a cost that was admitted at a time up to c.at; a report adds its window's end
--   refund(c, r)            takes back r.unused of the charge that `r` describes, as Charge.java does; not for concurrency
--   snapshot(c, coming)     returns the numbers of CounterSnapshot.java, before `coming` is added
--   save(c)                 writes the state if it has changed
local call, spread, pack, unpack = redis.call, table.unpack or unpack, struct.pack, struct.unpack
local floor, fmod, min, max, format = math.floor, math.fmod, math.min, math.max, string.format

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

local function divide(a, d)
  if a < d then
    return 0, a
  end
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

-- Rounded up, and formatted here because some versions of Redis would pass a large number on as 1e+09.
local function millisUntil(time)
  local millis = time > now and (time - now) / 1000 or 0
  return format('%d', millis - millis % 1 + 2)
end

-- Every algorithm but the log stores six doubles, and a bucket may add four or eight. `born` is the time of the first
-- charge, by which a refund can tell that the counter was reset. Returns the time of the last charge, and the
-- count and capacity of the limit that the usage was run up under.
local function loadFields(c)
  local value = call('GET', c.key)
  if not value then
    return now, c.count, c.capacity
  end
  local at, count, capacity, rest
  at, c.used, c.extra, count, capacity, c.born, rest = unpack('>dddddd', value)
  if at > now then
    c.at = at
  end
  if rest <= #value then
    local other = { period = c.period }
    other.count, other.capacity, other.used, other.extra, rest = unpack('>dddd', value, rest)
    c.other = other.used > 0 and other or nil
  end
  if rest <= #value then
    local history = {}
    history.total, history.atLastCharge, history.withheld, history.span = unpack('>dddd', value, rest)
    c.refunds = history
  end
  return at, count, capacity
end

local function packOther(other)
  return pack('>dddd', other.count, other.capacity, other.used, other.extra)
end

local function saveFields(c, count, capacity, replenishedAt, rest)
  if c.changed then
    local value = pack('>dddddd', c.at, c.used, c.extra, count, capacity, c.born or c.at)
    call('SET', c.key, rest and value .. rest or value, 'PX', millisUntil(replenishedAt))
  end
end

-- Whether a charge to be refunded is newer than the last reset of its counter.
local function holdsCharge(c, r)
  return c.born and c.born <= r.receivedBy
end

local function snapshotFields(c)
  return c.at, c.used, c.extra, c.refunds and c.refunds.total or 0, 0
end
