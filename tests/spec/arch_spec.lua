local support = require "support"

local function evaluate(expression)
  return support.lines(support.lua(([[local find = require("perf.core").arch.find; print(%s)]]):format(expression)))[1]
end

describe("an architecture", function()
  it("is found by what uname calls it", function()
    for name, machine in pairs {
      x86_64 = "62", i686 = "3", aarch64_be = "183", arm64 = "183", armv7l = "40", ppc64le = "21",
      ppc = "20", z80 = "0",
    } do
      assert.equal(machine, evaluate(("find(%q).machine"):format(name)))
    end
  end)

  it("names registers and arguments as its ABI numbers them", function()
    local expression = "find(%d).registers[%d], find(%d).arguments[4], find(%d).result"
    for machine, expected in pairs { [62] = "%dx\t%cx\t%ax", [3] = "%cx\t+16(%sp)\t%ax", [183] = "%x1\t%x3\t%x0" } do
      assert.equal(expected, evaluate(expression:format(machine, 1, machine, machine)))
    end
  end)
end)
