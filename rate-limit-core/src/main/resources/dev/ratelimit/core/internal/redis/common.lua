-- This file, the algorithms that a batch needs and decide.lua are joined into one script. Redis runs its whole text on
-- every call, and tables and closures cost more than anything else in it, so the usual path makes few of them.
--
-- Every number is a whole one below 2^53, so a double holds it exactly. Times are in microseconds.
-- An algorithm is one function in `algorithms`, under its code, which loads a counter, changes it and saves it. Its
-- arguments are the key, a step with the numbers of Limit.java, and perhaps one of these adjustments:
--   report  { cost, time, windowEnd }  charges a cost that was admitted at that time
--   refund  { unused, time, ... }      takes back that much of the charge which it describes, as Charge.java does
-- Without one, it passes its level to `admit`, which says how many times to charge the step's cost, and then passes the
-- state from before that charge to `answer`.
local call, pack, unpack, spread = redis.call, struct.pack, struct.unpack, table.unpack or unpack
local fmod, min, max, format = math.fmod, math.min, math.max, string.format

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]
local algorithms, admit = { nil, nil, nil, nil, nil, nil }, nil
local reply = { pack('>d', now), nil }

-- (a * b + c) / d and the remainder, for c < d < 2^45. A quotient past 2^53 is only roughly right.
local function mulDiv(a, b, c, d)
  local sum = a * b + c
  if sum < d then
    return 0, sum
  elseif sum < 2 ^ 53 then
    local rest = fmod(sum, d)
    return (sum - rest) / d, rest
  end
  local part = fmod(b, d)
  local quotient, rest = 0, 0
  for shift = 49, 0, -7 do
    sum = rest * 128 + math.floor(a / 2 ^ shift) % 128 * part
    rest = fmod(sum, d)
    quotient = quotient * 128 + (sum - rest) / d
  end
  local carry = rest + c >= d and 1 or 0
  return a * ((b - part) / d) + quotient + carry, rest + c - carry * d
end

-- Rounded up, and formatted here because some versions of Redis would pass a large number on as 1e+09.
local function millisUntil(time)
  local millis = time > now and (time - now) / 1000 or 0
  return format('%d', millis - millis % 1 + 2)
end

-- Buckets and windows store six doubles: the time of the last charge, `used`, `extra`, the count and the capacity that
-- the usage was run up under, and the time of the first charge, by which a refund can tell that the counter was reset.
-- Returns those, and then whatever follows them.
local function read(key, count, capacity)
  local value = call('GET', key)
  if not value then
    return now, 0, 0, count, capacity
  end
  local last, used, extra, lastCount, lastCapacity, born = unpack('>dddddd', value)
  return last, used, extra, lastCount, lastCapacity, born, #value > 48 and value:sub(49)
end

local function write(key, replenishedAt, at, used, extra, count, capacity, born, tail)
  local value = pack('>dddddd', at, used, extra, count, capacity, born or at)
  call('SET', key, tail and value .. tail or value, 'PX', millisUntil(replenishedAt))
end

-- The numbers of CounterSnapshot.java. Those after `extra` are seldom needed, so they are sent only then.
local function answer(charges, at, used, extra, extraAt, exactUntil, other)
  if other then
    reply[#reply + 1] = pack('>Bdddddddddd', 2, charges, at, used, extra, extraAt, exactUntil,
      other.count, other.capacity, other.used, other.extra)
  elseif extraAt then
    reply[#reply + 1] = pack('>Bdddddd', 1, charges, at, used, extra, extraAt, exactUntil)
  else
    reply[#reply + 1] = pack('>Bdddd', 0, charges, at, used, extra)
  end
end
