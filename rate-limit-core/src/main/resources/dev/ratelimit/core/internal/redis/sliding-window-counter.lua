-- The counter stores the counts of the current and the previous window.
algorithms[3] = function(key, step, report, refund)
  local count, period, capacity, maxUsage = step.count, step.period, step.capacity, step.maxUsage
  local last, current, previous, lastCount, lastCapacity, born = read(key, count, capacity)
  local at = max(last, now)
  local start = at - fmod(at, period)
  if last < start then
    current, previous = 0, last >= start - period and current or 0
  end
  -- A lower limit sees each count as its own capacity at most. The higher one stays on record meanwhile.
  local other
  if refund or (capacity < lastCapacity and max(current, previous) > capacity) then
    other = { count = lastCount, capacity = lastCapacity, used = 0, extra = 0 }
  end

  local cost, time = 0, at
  if report then
    cost, time = report.cost, report.time
  elseif refund then
    cost, time = born and born <= refund.receivedBy and -refund.unused or 0, refund.time
  else
    local most = other and capacity or maxUsage
    local weighed = mulDiv(min(previous, most), start + period - at, period - 1, period)
    local charges = admit(step, min(current, most) + weighed, 0)
    answer(charges, at, current, previous, other and 0, 0, other)
    cost = charges * step.cost
  end

  if cost ~= 0 and time >= start - period then
    if time >= start then
      current = min(max(current + cost, 0), maxUsage)
    else
      previous = min(max(previous + cost, 0), maxUsage)
    end
    local windows = current > 0 and 2 or previous > 0 and 1 or 0
    write(key, start + windows * period, at, current, previous,
      other and lastCount or count, other and lastCapacity or capacity, born)
  end
end
