-- Follows packets through the network stack by the address of their sk_buff.
local perf = require "perf"
local recorded_command = require "perf.report.recorded_command"

local NET_RX = 3 -- the softirq
local FREES = { ["skb:consume_skb"] = "consumed", ["skb:kfree_skb"] = "dropped" }

local packets = {
  events = { "net:net_dev_queue", "net:net_dev_xmit", "net:netif_receive_skb" },
  detail_events = {
    "skb:consume_skb", "skb:kfree_skb", "skb:skb_copy_datagram_iovec",
    "irq:irq_handler_entry", "irq:irq_handler_exit", "irq:softirq_raise", "irq:softirq_entry", "irq:softirq_exit",
  },
}

---Its stages are added as it passes them. Those that the recording does not show stay nil.
---@class perf.Packet
---@field dev string
---@field len integer
---@field cpu integer
---@field time_ns integer when it was queued, or received
---@field queue_ns integer? from the queue until the driver has taken it
---@field free_ns integer? from then until it is freed
---@field irq string? the interrupt that raised the softirq which received it
---@field irq_ns integer? from that interrupt to the softirq
---@field softirq_ns integer? from the softirq's start until it is received
---@field deliver_ns integer? from then until it is read or freed
---@field fate "consumed"|"dropped"|"read"|nil
---@field comm string? who read it

---@class perf.PacketObserver
---@field device string? only this one's packets
---@field packet fun(packet: perf.Packet) a new one
---@field stage fun(packet: perf.Packet, stage: string) it has passed this stage

-- Packets by address, and the functions that start one and that take it past a stage.
local function tracker(observer)
  local pending = {}
  local function start(e, f)
    local wanted = f.name == (observer.device or f.name)
    local packet = wanted and { dev = f.name, len = f.len, cpu = e.cpu, time_ns = e.time } or nil
    pending[f.skbaddr] = packet
    if packet then observer.packet(packet) end
    return packet
  end
  local function pass(packet, stage, time)
    packet[stage] = time
    observer.stage(packet, stage)
  end
  perf.on("lost", function()
    for address in pairs(pending) do pending[address] = nil end
  end)
  return pending, start, pass
end

---@param observer perf.PacketObserver
function packets.follow_transmitted(observer)
  local pending, start, pass = tracker(observer)
  perf.on("net:net_dev_queue", start)

  perf.on("net:net_dev_xmit", function(e, f)
    local packet = pending[f.skbaddr]
    if not packet or packet.queue_ns or f.rc ~= 0 then return end
    pass(packet, "queue_ns", e.time - packet.time_ns)
    if packet.fate then pending[f.skbaddr] = nil end
  end)

  -- A driver may free a packet before it returns, so one that is not sent yet stays.
  for event, fate in pairs(FREES) do
    perf.on(event, function(e, f)
      local packet = pending[f.skbaddr]
      if not packet or packet.fate then return end
      packet.fate = fate
      if not packet.queue_ns then return end
      pending[f.skbaddr] = nil
      pass(packet, "free_ns", e.time - packet.time_ns - packet.queue_ns)
    end)
  end
end

-- By CPU: the NET_RX softirq that is running, with the first interrupt that asked for it.
local function follow_softirqs()
  local handling, raised, running = {}, {}, {}
  perf.on("irq:irq_handler_entry", function(e) handling[e.cpu] = e end)
  perf.on("irq:irq_handler_exit", function(e) handling[e.cpu] = nil end)
  perf.on("irq:softirq_raise", function(e, f)
    if f.vec == NET_RX then raised[e.cpu] = raised[e.cpu] or handling[e.cpu] end
  end)
  perf.on("irq:softirq_entry", function(e, f)
    if f.vec == NET_RX then running[e.cpu], raised[e.cpu] = { time = e.time, irq = raised[e.cpu] }, nil end
  end)
  perf.on("irq:softirq_exit", function(e) running[e.cpu] = nil end)
  perf.on("lost", function() handling, raised, running = {}, {}, {} end)
  return function(cpu) return running[cpu] end
end

---@param observer perf.PacketObserver
function packets.follow_received(observer)
  local pending, start, pass = tracker(observer)
  local softirq_on = follow_softirqs()

  perf.on("net:netif_receive_skb", function(e, f)
    local packet, softirq = start(e, f), softirq_on(e.cpu)
    if not packet or not softirq then return end
    if softirq.irq then
      packet.irq = softirq.irq.fields.name
      pass(packet, "irq_ns", softirq.time - softirq.irq.time)
    end
    pass(packet, "softirq_ns", e.time - softirq.time)
  end)

  local function finish(event, fate)
    perf.on(event, function(e, f)
      local packet = pending[f.skbaddr]
      if not packet then return end
      pending[f.skbaddr], packet.fate, packet.comm = nil, fate, fate == "read" and e.comm or nil
      pass(packet, "deliver_ns", e.time - packet.time_ns)
    end)
  end
  finish("skb:skb_copy_datagram_iovec", "read")
  for event, fate in pairs(FREES) do finish(event, fate) end

  -- Not every free is traced, so an address that is used again is another packet's.
  perf.on("net:net_dev_queue", function(_, f) pending[f.skbaddr] = nil end)
end

packets.option = { "--partial", help = "without -a: count just the packets that are handled while the target runs" }

local NEEDS_ALL = "the kernel handles packets in interrupts and in other tasks, so a recording of chosen processes "
  .. "misses many: record with -a, or pass --partial to count only those that it has"

---@param session perf.Session
---@return boolean
local function is_partial(session)
  local event = session:find "net:*" or session:find "skb:*"
  return event ~= nil and (event.attr.enable_on_exec or select(2, recorded_command(session))) or false
end

---For a declaration's `applies`.
---@param events string[]
---@return fun(session: perf.Session): boolean
function packets.applies(events)
  return function(session)
    for _, name in ipairs(events) do
      if session:find(name) then return not is_partial(session) end
    end
    return false
  end
end

---For a declaration's `record.check`.
---@param target { all: boolean? }
function packets.check_target(target)
  if not (target.all or perf.context().options.partial) then perf.fail(NEEDS_ALL) end
end

---Refuses a recording of chosen processes. With --partial, the report says what it counts instead.
function packets.check_scope()
  perf.on("begin", function(session)
    if not is_partial(session) then return end
    if not perf.context().options.partial then perf.fail(NEEDS_ALL) end
    perf.on("report", function(report)
      report:note "These are only the packets that were handled while the recorded threads ran."
    end)
  end)
end

return packets
