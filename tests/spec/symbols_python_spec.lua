local addresses = require "tests.addresses"
local support = require "tests.support"

local IN_KERNEL, IN_USER = -128, -512

local function at(n, line) return 0x5059000000000000 + (n << 20) + line end
local function announce(n, name) return addresses.ksymbol(at(n, 0), 1 << 20, name, 0x5059) end

describe("Python frames", function()
  for context, marker in pairs { kernel = IN_KERNEL, user = IN_USER } do
    it("have a function, a file and a line in the " .. context .. "'s context", function()
      local found, warnings = addresses.describe { stacks = true,
        announce(0, "py::<module>:/srv/a:b.py"), announce(1, "py::Größe.get:lib.py"),
        addresses.stack { marker, at(1, 7), at(1, 0), at(0, 1), at(2, 1) } }
      assert.same({ "Größe.get lib.py:7", "Größe.get lib.py:nil", "<module> /srv/a:b.py:1", "nil nil:nil" },
        found[1].places)
      assert.same({ "Größe.get", "lib.py", "" }, { found[1].name, found[1].dso, warnings })
    end)
  end

  it("are unknown when their record is malformed", function()
    assert.same({ "?", "?" }, (addresses.names { announce(0, "py::f"), announce(1, "py:"), at(0, 1), at(1, 1) }))
  end)

  it("are one row of symbols.lua for each file", function()
    local recording = addresses.recording { announce(0, "py::f:a.py"), announce(1, "py::g:a.py"), at(0, 1), at(1, 1) }
    local report = support.report("symbols", recording)
    assert.same({ 1, 0 }, { #report.binaries, #report.advice })
    local row = report.binaries[1]
    assert.same({ "a.py", 2, 0, true }, { row.binary, row.samples, row.unnamed, row.lines })
  end)
end)
