-- FixedWindow.java explains calendar windows. c.extra is the end of such a window, negated while it is provisional,
-- and 0 for a window that is aligned to the epoch.
local function fixedWindow()
  local abs = math.abs

  -- The start and the end of the window that this step's limit has at a time. Java has sent the boundaries of three
  -- windows. If its clock is so wrong that none holds the time, the answer is an estimate, and so provisional.
  local function windowAt(c, time)
    local calendar = c.calendar
    if not calendar then
      return windowOf(c, time), 0
    end
    for i = 1, 3 do
      if calendar[i] <= time and time < calendar[i + 1] then
        return calendar[i], calendar.provisional and -calendar[i + 1] or calendar[i + 1]
      end
    end
    local start = time - (time - calendar[time < calendar[1] and 1 or 4]) % c.period
    return start, -(start + c.period)
  end

  -- Whether the counter's window began before the end of the window that took a charge at that time.
  local function covers(c, time, storedEnd)
    if storedEnd == 0 and c.extra == 0 then
      return time >= windowOf(c, c.at)
    end
    local began = c.extra == 0 and c.used > 0 and windowOf(c, c.at) or c.born or c.at
    return began < (storedEnd == 0 and windowOf(c, time) + c.period or abs(storedEnd))
  end

  return {
    load = function(c)
      c.chargedAt = loadFields(c)
      if abs(c.extra) <= c.chargedAt then -- version 0.1 leaves an old end in place
        c.extra = 0
      elseif c.extra < 0 and c.used > 0 then
        local start, storedEnd = windowAt(c, c.at)
        if storedEnd >= 0 then
          c.used, c.extra, c.changed = c.chargedAt >= start and c.used or 0, storedEnd, true
        end
      end
      if c.used == 0 or (c.extra == 0 and c.chargedAt < windowOf(c, c.at)) or (c.extra ~= 0 and abs(c.extra) <= c.at) then
        c.used, c.extra, c.born = 0, 0, nil
      end
    end,

    level = function(c)
      return c.used, 0
    end,

    add = function(c, cost, time, storedEnd)
      storedEnd = storedEnd or select(2, windowAt(c, time))
      if covers(c, time, storedEnd) then
        if c.used == 0 then
          c.extra = storedEnd
        end
        c.used, c.changed = min(c.used + cost, c.maxUsage), true
      end
    end,

    refund = function(c, r)
      if c.used > 0 and holdsCharge(c, r) and covers(c, r.at, select(2, windowAt(c, r.at))) then
        c.used, c.changed = max(c.used - r.unused, 0), true
        if c.extra < 0 then
          c.at = c.chargedAt -- which tells later whether the real window has ended
        end
      end
    end,

    snapshot = function(c)
      return c.at, c.used, c.extra, c.born or 0, 0
    end,

    save = function(c)
      local ends = c.extra > 0 and c.extra or c.extra < 0 and c.at + 2 * c.period or windowOf(c, c.at) + c.period
      saveFields(c, c.count, c.capacity, c.used > 0 and ends or now)
    end,
  }
end

