-- What only a refund or a change of limit needs. It is apart so that other calls do not pay for making it.
local function bucketExtras(setLevel)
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

  local function subtractRest(c, b, cost, time)
    local refilled, part = mulDiv(max(c.at - time, 0), b.count, 0, b.period)
    if b.used > 0 and refilled < cost then
      local borrow = part > b.extra and 1 or 0
      setLevel(b, b.used - (cost - refilled) + borrow, b.extra - part + borrow * b.period)
      c.changed = true
    end
  end

  local function refund(c, cost, time)
    if holdsCharge(c, time) and not isLower(c, c.chargedUnder) then
      subtractRest(c, c, cost, time)
    end
    if holdsCharge(c, time) and c.other and hasSameRate(c.other, c.chargedUnder) then
      subtractRest(c, c.other, cost, time)
      c.other = c.other.used > 0 and c.other or nil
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
        bucketExtras(setLevel).switchLimit(c, count, capacity)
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
      c.used, c.changed = c.used + cost, true
      if c.used > c.maxUsage then
        setLevel(c, c.maxUsage, 0)
      end
    end,
    refund = function(c, cost, time)
      bucketExtras(setLevel).refund(c, cost, time)
    end,
    snapshot = snapshotFields,
    save = function(c)
      local other, expiry = c.other, replenishedAt(c, c)
      if other then
        expiry = max(expiry, replenishedAt(c, other))
      end
      saveFields(c, c.count, c.capacity, expiry, other and packOther(other))
      -- Under a lower limit the same usage lasts longer, even if this command charged nothing.
      if c.switched and not c.changed and call('PTTL', c.key) * 1000 < expiry - now then
        call('PEXPIRE', c.key, millisUntil(expiry))
      end
    end,
  }
end
