-- What only a refund or a change of limit needs. It is apart so that other calls do not pay for making it.
local function bucketExtras(setLevel, drain)
  local function isLower(a, b)
    return a.count < b.count or a.capacity < b.capacity
  end

  local function hasSameRate(a, b)
    return a.count == b.count and a.capacity == b.capacity
  end

  local function isAbove(a, b)
    return a.used > b.used or (a.used == b.used and a.extra < b.extra)
  end

  local function cappedBy(c, b)
    local cap = c.other and not hasSameRate(c, c.other) and c.maxAdmitted or c.capacity
    return b.used > cap and isLower(c, b) and { used = cap, extra = 0 } or b
  end

  local function switchLimit(c, count, capacity)
    local last = { count = count, capacity = capacity, period = c.period, used = c.used, extra = c.extra }
    local other, level = c.other, cappedBy(c, last)
    if other and isAbove(cappedBy(c, other), level) then
      level = cappedBy(c, other)
    end
    if not other or hasSameRate(c, other) or not isAbove(other, last) then
      c.other = last
    end
    c.used, c.extra, c.switched = level.used, level.extra, true
  end

  local function subtract(b, used, extra)
    local borrow = extra > b.extra and 1 or 0
    setLevel(b, b.used - used + borrow, b.extra - extra + borrow * b.period)
  end

  -- The rest follows TokenBucket.java and RefundHistory.java, which explain it.
  local WRAP = 2 ^ 52

  local function drainedSince(c, r, b, used, extra)
    local level = { count = b.count, period = b.period, used = used, extra = extra }
    drain(level, max(c.at - r.at, 0))
    return level
  end

  local function behind(c, r, b, history)
    local upToCharge = drainedSince(c, r, b, r.used, r.extra)
    return b.used - upToCharge.used + (b.extra < upToCharge.extra and 1 or 0) + (history.total - r.refunded) % WRAP
  end

  -- Returns what it took, rounded up.
  local function takeFrom(c, r, b, history)
    local own, upToCharge = drainedSince(c, r, b, r.cost, 0), drainedSince(c, r, b, r.used, r.extra)
    subtract(upToCharge, (history.atLastCharge - r.refunded) % WRAP, 0)
    local held = isAbove(upToCharge, own) and upToCharge or own
    local most = b.used == 0 and 0 or max(min(r.unused, r.reach - behind(c, r, b, history)), 0)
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

  local function refund(c, r)
    local history = c.refunds or { total = 0, atLastCharge = 0, withheld = 0, span = 0 }
    local sameRate, later = hasSameRate(c, c.chargedUnder), behind(c, r, c, history)
    local cancelled = sameRate and c.at < r.heldUntil and r.unused == r.cost
    if cancelled and (history.withheld > 0 or r.unused + later > r.reach) then
      subtract(c, cancel(history, r.unused, later), 0)
      c.refunds, c.changed = history, true
      return
    end
    local most = isLower(c, c.chargedUnder) and 0 or takeFrom(c, r, c, history)
    if c.other and hasSameRate(c.other, c.chargedUnder) then
      most = max(most, takeFrom(c, r, c.other, history))
      c.other = c.other.used > 0 and c.other or nil
    end
    c.changed = most > 0
    if most > 0 and (later > 0 or not sameRate) then
      c.refunds, history.total = history, (history.total + most) % WRAP
    end
  end

  return { switchLimit = switchLimit, refund = refund }
end

-- Both buckets keep the same level, used - extra / period. They differ only in the ceiling up to which they
-- admit, which comes with the command. Bucket.java explains the level that is kept for another limit.
local function bucket()
  local function setLevel(b, used, credit)
    if used > 0 then
      b.used, b.extra = used, credit
    else
      b.used, b.extra = 0, 0
    end
  end

  local function drain(b, elapsed)
    local drained, credit = mulDiv(elapsed, b.count, b.extra, b.period)
    setLevel(b, b.used - drained, credit)
  end

  local function replenishedAt(c, b)
    return c.at + (b.used * b.period - b.extra) / b.count
  end

  return {
    load = function(c)
      local last, count, capacity = loadFields(c)
      if c.refunding then
        c.chargedUnder, c.count, c.capacity = { count = c.count, capacity = c.capacity }, count, capacity
      elseif count ~= c.count or capacity ~= c.capacity then
        bucketExtras(setLevel, drain).switchLimit(c, count, capacity)
      end
      drain(c, c.at - last)
      if c.other then
        drain(c.other, c.at - last)
        c.other = c.other.used > 0 and c.other or nil
      end
    end,
    level = function(c)
      return c.used, c.extra
    end,
    add = function(c, cost)
      local history = c.refunds
      if history then
        history.atLastCharge = history.total
        history.withheld = not c.switched and c.used > c.capacity and history.withheld or 0
        history.span = history.withheld > 0 and min(history.span + cost, 4e15) or 0
      end
      c.used, c.changed = c.used + cost, true
      if c.used > c.maxUsage then
        setLevel(c, c.maxUsage, 0)
      end
    end,
    refund = function(c, r)
      if holdsCharge(c, r) then
        bucketExtras(setLevel, drain).refund(c, r)
      end
    end,
    snapshot = snapshotFields,
    save = function(c)
      local other, expiry = c.other, replenishedAt(c, c)
      if other then
        expiry = max(expiry, replenishedAt(c, other))
      end
      local rest, history = other and packOther(other), c.refunds
      if history then
        rest = (rest or pack('>dddd', 0, 0, 0, 0))
          .. pack('>dddd', history.total, history.atLastCharge, history.withheld, history.span)
      end
      saveFields(c, c.count, c.capacity, expiry, rest)
      -- Under a lower limit the same usage lasts longer, even if this command charged nothing.
      if c.switched and not c.changed and call('PTTL', c.key) * 1000 < expiry - now then
        call('PEXPIRE', c.key, millisUntil(expiry))
      end
    end,
  }
end
