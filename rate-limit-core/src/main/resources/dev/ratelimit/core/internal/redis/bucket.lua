local function drain(used, credit, elapsed, count, period)
  local drained, rest = mulDiv(elapsed, count, credit, period)
  if drained < used then
    return used - drained, rest
  end
  return 0, 0
end

-- Changes the limit, as Bucket.java explains. Returns the level to go on from, and the one to keep for another limit.
local function switchLimit(last, other, count, capacity, maxAdmitted)
  local third = other and (other.count ~= count or other.capacity ~= capacity)
  local cap = third and maxAdmitted or capacity

  local function capped(b)
    return b.used > cap and (count < b.count or capacity < b.capacity) and { used = cap, extra = 0 } or b
  end

  local function higher(a, b)
    return (b.used > a.used or (b.used == a.used and b.extra < a.extra)) and b or a
  end

  local level = higher(capped(last), capped(other or last))
  return level.used, level.extra, third and higher(last, other) or last
end

-- Takes a refund from a level, as TokenBucket.java explains. Returns the level that is left, what it took, rounded up, and
-- the tokens behind the charge. The totals are those of RefundHistory.java.
local function takeRefund(r, used, extra, count, period, at, total, totalAtLastCharge)
  local elapsed = max(at - r.time, 0)
  local held, heldExtra = drain(r.cost, 0, elapsed, count, period)
  local upTo, upToExtra = drain(r.used, r.extra, elapsed, count, period)
  local behind = used - upTo + (extra < upToExtra and 1 or 0) + (total - r.refunded) % 2 ^ 52
  upTo = upTo - (totalAtLastCharge - r.refunded) % 2 ^ 52
  if upTo > held or (upTo == held and upToExtra < heldExtra) then
    held, heldExtra = upTo, upToExtra
  end
  local most = used == 0 and 0 or max(min(r.unused, r.reach - behind), 0)
  if held > most then
    held, heldExtra = most, 0
  end
  local borrow = heldExtra > extra and 1 or 0
  used = max(used - held + borrow, 0)
  return used, used > 0 and extra - heldExtra + borrow * period or 0, held, behind
end

-- [step] Both buckets keep the level used - extra / period. They differ only in the ceiling up to which they admit. The tail
-- has the level under another limit, and then the numbers of RefundHistory.java.
local hasHistory, total, totalAtLastCharge, withheld, span = tail and #tail > 32, 0, 0, 0, 0
if tail then
  local otherCount, otherCapacity, otherUsed, otherExtra = unpack('>dddd', tail)
  other = otherUsed > 0 and { count = otherCount, capacity = otherCapacity, used = otherUsed, extra = otherExtra }
  if hasHistory then
    total, totalAtLastCharge, withheld, span = unpack('>dddd', tail, 33)
  end
end

-- A refund leaves the counter under the limit that it has.
local sameRate = storedCount == count and storedCapacity == capacity
local switches = not sameRate and not refund
if switches then
  local stored = { count = storedCount, capacity = storedCapacity, used = used, extra = extra }
  used, extra, other = switchLimit(stored, other, count, capacity, maxAdmitted)
  storedCount, storedCapacity = count, capacity
end
used, extra = drain(used, extra, at - last, storedCount, period)
if other then
  other.used, other.extra = drain(other.used, other.extra, at - last, other.count, period)
end

if refund and born and born <= refund.receivedBy then
  local unused = refund.unused
  local left, leftExtra, taken, behind = takeRefund(refund, used, extra, storedCount, period, at, total, totalAtLastCharge)
  local cancelled = sameRate and at < refund.heldUntil and unused == refund.cost
  if cancelled and (withheld > 0 or unused + behind > refund.reach) then
    if behind <= 0 then
      used, span = used - unused, span - unused
    else
      withheld, span = withheld + unused, max(span, unused + behind)
    end
    if withheld >= span then
      used, withheld, span = used - withheld, 0, 0
    end
    used, extra, hasHistory, changed = max(used, 0), used > 0 and extra or 0, true, true
  else
    if storedCount < count or storedCapacity < capacity then -- a level that a lower limit has capped may not hold it
      taken = 0
    else
      used, extra = left, leftExtra
    end
    if other and other.count == count and other.capacity == capacity then
      local fromOther
      other.used, other.extra, fromOther = takeRefund(refund, other.used, other.extra, count, period, at, total, totalAtLastCharge)
      taken = max(taken, fromOther)
    end
    changed = taken > 0
    if changed and (behind > 0 or not sameRate) then
      hasHistory, total = true, (total + taken) % 2 ^ 52
    end
  end
end
other, extraAt = other and other.used > 0 and other, hasHistory and total
level = fraction + extra >= period and used - 1 or used

-- [admit]

if added > 0 then
  if hasHistory then
    totalAtLastCharge, withheld = total, not switches and used > capacity and withheld or 0
    span = withheld > 0 and min(span + added, 4e15) or 0
  end
  used, changed = used + added, true
  if used > maxUsage then
    used, extra = maxUsage, 0
  end
end

if changed or switches then
  local emptyAt = at + (used * period - extra) / storedCount
  tail = nil
  if other then
    emptyAt = max(emptyAt, at + (other.used * period - other.extra) / other.count)
    tail = pack('>dddd', other.count, other.capacity, other.used, other.extra)
  end
  if hasHistory then
    tail = (tail or pack('>dddd', 0, 0, 0, 0)) .. pack('>dddd', total, totalAtLastCharge, withheld, span)
  end
  -- Under a lower limit the same usage lasts longer.
  if changed or call('PTTL', key) * 1000 < emptyAt - now then
    expiry = emptyAt
  end
end
