-- [step] `used` is the count of the current window, and `extra` that of the previous one.
local start = at - at % period
if last < start then
  used, extra = 0, last >= start - period and used or 0
end
-- A lower limit sees each count as its own capacity at most. The higher one stays on record meanwhile.
if refund or (capacity < storedCapacity and max(used, extra) > capacity) then
  other = { count = storedCount, capacity = storedCapacity, used = 0, extra = 0 }
else
  storedCount, storedCapacity = count, capacity
end
local mostSeen = other and capacity or maxUsage
level = min(used, mostSeen) + mulDiv(min(extra, mostSeen), start + period - at, period - 1, period)

-- [admit]

if added ~= 0 and addedAt >= start - period then
  if addedAt >= start then
    used = min(max(used + added, 0), maxUsage)
  else
    extra = min(max(extra + added, 0), maxUsage)
  end
  changed, expiry = true, start + (used > 0 and 2 or extra > 0 and 1 or 0) * period
end
