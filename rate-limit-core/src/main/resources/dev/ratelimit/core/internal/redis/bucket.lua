local function drain(used, credit, elapsed, count, period)
  local drained, rest = mulDiv(elapsed, count, credit, period)
  if drained < used then
    return used - drained, rest
  end
  return 0, 0
end

-- What only a refund or a change of limit needs. `c` is a level with its count and capacity. Its `other` is the level that
-- Bucket.java keeps for another limit, and its `refunds` are those of RefundHistory.java. Both are stored in the tail.
local function bucketExtras(c, requested, tail, at)
  local min, max, pack, unpack = math.min, math.max, struct.pack, struct.unpack -- so that the usual path captures none
  local period = requested.period
  if tail then
    local other, history = {}, {}
    other.count, other.capacity, other.used, other.extra = unpack('>dddd', tail)
    c.other = other.used > 0 and other or nil
    if #tail > 32 then
      history.total, history.atLastCharge, history.withheld, history.span = unpack('>dddd', tail, 33)
      c.refunds = history
    end
  end

  local function isLower(a, b)
    return a.count < b.count or a.capacity < b.capacity
  end

  local function hasSameRate(a, b)
    return a.count == b.count and a.capacity == b.capacity
  end

  local function isAbove(a, b)
    return a.used > b.used or (a.used == b.used and a.extra < b.extra)
  end

  local function cappedBy(b)
    local cap = c.other and not hasSameRate(c, c.other) and requested.maxAdmitted or c.capacity
    return b.used > cap and isLower(c, b) and { used = cap, extra = 0 } or b
  end

  local function switchLimit()
    local last = { count = c.count, capacity = c.capacity, used = c.used, extra = c.extra }
    c.count, c.capacity, c.switched = requested.count, requested.capacity, true
    local other, level = c.other, cappedBy(last)
    if other and isAbove(cappedBy(other), level) then
      level = cappedBy(other)
    end
    if not other or hasSameRate(c, other) or not isAbove(other, last) then
      c.other = last
    end
    c.used, c.extra = level.used, level.extra
  end

  local function subtract(b, used, extra)
    local borrow = extra > b.extra and 1 or 0
    b.used, b.extra = b.used - used + borrow, b.extra - extra + borrow * period
    if b.used <= 0 then
      b.used, b.extra = 0, 0
    end
  end

  -- The rest follows TokenBucket.java and RefundHistory.java, which explain it.
  local WRAP = 2 ^ 52

  local function drainedSince(r, b, used, extra)
    used, extra = drain(used, extra, max(at - r.time, 0), b.count, period)
    return { used = used, extra = extra }
  end

  local function behind(r, b, history)
    local upToCharge = drainedSince(r, b, r.used, r.extra)
    return b.used - upToCharge.used + (b.extra < upToCharge.extra and 1 or 0) + (history.total - r.refunded) % WRAP
  end

  -- Returns what it took, rounded up.
  local function takeFrom(r, b, history)
    local own, upToCharge = drainedSince(r, b, r.cost, 0), drainedSince(r, b, r.used, r.extra)
    subtract(upToCharge, (history.atLastCharge - r.refunded) % WRAP, 0)
    local held = isAbove(upToCharge, own) and upToCharge or own
    local most = b.used == 0 and 0 or max(min(r.unused, r.reach - behind(r, b, history)), 0)
    held = held.used > most and { used = most, extra = 0 } or held
    subtract(b, held.used, held.extra)
    return held.used
  end

  local function cancel(history, cost, later)
    local freed = 0
    if later <= 0 then
      freed, history.span = cost, history.span - cost
    else
      history.withheld, history.span = history.withheld + cost, max(history.span, cost + later)
    end
    if history.withheld >= history.span then
      freed, history.withheld, history.span = freed + history.withheld, 0, 0
    end
    return freed
  end

  local function refund(r)
    local history = c.refunds or { total = 0, atLastCharge = 0, withheld = 0, span = 0 }
    local sameRate, later = hasSameRate(c, requested), behind(r, c, history)
    local cancelled = sameRate and at < r.heldUntil and r.unused == r.cost
    if cancelled and (history.withheld > 0 or r.unused + later > r.reach) then
      subtract(c, cancel(history, r.unused, later), 0)
      c.refunds = history
      return true
    end
    local most = isLower(c, requested) and 0 or takeFrom(r, c, history)
    if c.other and hasSameRate(c.other, requested) then
      most = max(most, takeFrom(r, c.other, history))
      c.other = c.other.used > 0 and c.other or nil
    end
    if most > 0 and (later > 0 or not sameRate) then
      c.refunds, history.total = history, (history.total + most) % WRAP
    end
    return most > 0
  end

  -- Brings both levels to the present. A refund leaves the counter under the limit that it has. Returns whether it changed.
  function c.load(elapsed, refunding, holdsCharge)
    if not refunding and not hasSameRate(c, requested) then
      switchLimit()
    end
    c.used, c.extra = drain(c.used, c.extra, elapsed, c.count, period)
    local other = c.other
    if other then
      other.used, other.extra = drain(other.used, other.extra, elapsed, other.count, period)
      c.other = other.used > 0 and other or nil
    end
    return holdsCharge and refund(refunding)
  end

  function c.charge(cost)
    local history = c.refunds
    if history then
      history.atLastCharge = history.total
      history.withheld = not c.switched and c.used > c.capacity and history.withheld or 0
      history.span = history.withheld > 0 and min(history.span + cost, 4e15) or 0
    end
  end

  -- Returns the tail to store, and when the other level will have drained.
  function c.save()
    local other, history = c.other or { count = 0, capacity = 0, used = 0, extra = 0 }, c.refunds
    local kept = (c.other or history) and pack('>dddd', other.count, other.capacity, other.used, other.extra)
    if history then
      kept = kept .. pack('>dddd', history.total, history.atLastCharge, history.withheld, history.span)
    end
    return kept, c.other and at + (other.used * period - other.extra) / other.count or at
  end

  return c
end

-- [step] Both buckets keep the level used - extra / period. They differ only in the ceiling up to which they admit.
local extras
if tail or refund or storedCount ~= count or storedCapacity ~= capacity then
  local stored = { count = storedCount, capacity = storedCapacity, used = used, extra = extra }
  extras = bucketExtras(stored, { count = count, period = period, capacity = capacity, maxAdmitted = maxAdmitted }, tail, at)
  changed = extras.load(at - last, refund, refund and born and born <= refund.receivedBy)
  storedCount, storedCapacity, used, extra = extras.count, extras.capacity, extras.used, extras.extra
  other, extraAt = extras.other, extras.refunds and extras.refunds.total
else
  used, extra = drain(used, extra, at - last, count, period)
end
level = fraction + extra >= period and used - 1 or used

-- [admit]

if added > 0 then
  if extras then
    extras.charge(added)
  end
  used, changed = used + added, true
  if used > maxUsage then
    used, extra = maxUsage, 0
  end
end

local emptyAt = at + (used * period - extra) / storedCount
if extras then
  local otherEmptyAt
  tail, otherEmptyAt = extras.save()
  emptyAt = max(emptyAt, otherEmptyAt)
end
-- Under a lower limit the same usage lasts longer.
if changed or (extras and extras.switched and call('PTTL', key) * 1000 < emptyAt - now) then
  expiry = emptyAt
end
