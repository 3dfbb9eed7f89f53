-- A binary with very many symbols gets its names on another thread, while its samples wait.
local library = require "library"
local support = require "support"

local SAMPLES, DEPTH, IN_KERNEL = 15000, 5, -4096

-- Each sample has functions of its own, and every thousandth is in the kernel.
local events, lines, user_leaves, kernel_leaves = {}, {}, {}, {}
for sample = 1, SAMPLES do
  local callchain, folded = {}, "app"
  for depth = DEPTH, 1, -1 do
    callchain[depth] = ("f%05d_%d"):format(sample, depth)
    folded = folded .. ";" .. callchain[depth]
  end
  local in_kernel = sample % 1000 == 0
  table.insert(in_kernel and kernel_leaves or user_leaves, callchain[1])
  if in_kernel then table.insert(callchain, 1, IN_KERNEL) end
  events[sample] = { "page-faults", pid = 1, comm = "app", period = sample, callchain = callchain }
  lines[sample] = ("%s%s %d"):format(folded, in_kernel and ";[kernel.kallsyms]" or "", sample)
end

describe("in a binary of 75,000 functions,", function()
  local data
  setup(function() data = library.recording(events) end)

  it("every stack has its own names and weight", function()
    assert.same(lines, support.lines(support.output("-s", "stackcollapse", data)))
  end)

  it("stacks keep their order, except that the first of the kernel come last", function()
    local found = support.lines(support.lua([[
      local samples = require("perf.profile").attach {}
      perf.on("end", function()
        for _, stack in samples:stacks() do print(stack[#stack - 4].name) end
      end)]], data))
    assert.same(table.move(kernel_leaves, 1, #kernel_leaves, #user_leaves + 1, { table.unpack(user_leaves) }), found)
  end)

  it("a handler gets the names that a profile is still waiting for", function()
    assert.equal(SAMPLES * DEPTH .. "\t0\n", support.lua([[
      local right, wrong = 0, 0
      require("perf.profile").attach {}
      perf.on("begin", function()
        perf.on("page-faults", function(e)
          for _, frame in ipairs(e.callchain) do
            local sample = frame.name and tonumber(frame.name:match "%d+")
            if sample == e.period then right = right + 1 elseif not frame.kernel then wrong = wrong + 1 end
          end
        end)
      end)
      perf.on("end", function() print(right, wrong) end)]], data))
  end)

  it("a script may fail while names are on their way", function()
    local run = support.run("-s", support.script [[
      require("perf.profile").attach {}
      perf.on("page-faults", function(e) assert(e.period < 600, "enough") end)]], data)
    assert.equal(1, run.status)
    assert.matches("enough", run.stderr)
  end)
end)
