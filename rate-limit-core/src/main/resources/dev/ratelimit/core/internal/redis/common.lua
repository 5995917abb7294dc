-- The start of the script that decides. DecideScripts.java says how its files fit together.
--
-- Every number is a whole one below 2^53, so a double holds it exactly. Times are in microseconds. Redis runs the whole
-- text on every call, and each table, function and captured variable costs it an allocation, so the usual path has few.
local call, pack, unpack, spread = redis.call, struct.pack, struct.unpack, table.unpack or unpack
local min, max, format = math.min, math.max, string.format

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

-- (a * b + c) / d and the remainder, for c < d < 2^45. A quotient past 2^53 is only roughly right.
local function mulDiv(a, b, c, d)
  local sum = a * b + c
  if sum < 2 ^ 53 then
    local rest = sum % d
    return (sum - rest) / d, rest
  end
  local part = b % d
  local quotient, rest = 0, 0
  for shift = 49, 0, -7 do
    sum = rest * 128 + math.floor(a / 2 ^ shift) % 128 * part
    rest = sum % d
    quotient = quotient * 128 + (sum - rest) / d
  end
  local carry = rest + c >= d and 1 or 0
  return a * ((b - part) / d) + quotient + carry, rest + c - carry * d
end
