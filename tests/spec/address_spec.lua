local browser = require "browser"
local support = require "support"

-- Two widgets with different origins, made of the modules that every page shares.
local function page_of_widgets()
  local library = support.lua('io.write(require("perf.asset").script "page/time-range.js")',
    support.data "recordings/spin-pipe.data"):gsub('modules%["page/time%-range.js"%]%.start%b();', "")
  return support.write(support.scratch() .. "/page.html", '<!DOCTYPE html><meta charset="utf-8">' .. library .. [[
    <input id="search"> <input id="inverted" type="checkbox"> <a href="#end">end</a>
    <output></output><h2 id="end">End</h2>
    <script>
      const { Address, prefixFor } = perfscriptModules["page/address.js"];
      const { TimeRange } = perfscriptModules["page/time-range.js"];
      const draw = (values) => document.querySelector("output").value = Object.values(values).join("|");
      const address = new Address(prefixFor("graph"), { search: "", inverted: false, depth: 3 }, draw);
      for (const input of document.querySelectorAll("input")) address.bind(input.id, input);
      draw(address.values);
      window.early = new TimeRange(20000000000000000n, () => {});
      window.late = new TimeRange(20000000000000100n, (range) => window.told = range);
    </script>]])
end

for name, open in browser.each() do
  describe("the address, in " .. name, function()
    it("keeps the view through reload and Back, with one step for a word", function()
      local page <close> = open(pending, page_of_widgets())
      page:press "Tab"
      page:type "a&b=é"
      page:press("Tab", " ")
      page:click "a"
      page:reload()
      assert.equal("a&b=é|true|3", page:text "output")
      page:back()
      page:back()
      assert.equal("a&b=é|false|3", page:text "output")
      assert.is_false(page:eval "inverted.checked")
      page:back()
      assert.equal("|false|3", page:text "output")
      assert.equal("", page:eval "search.value")
      assert.same({}, page.errors)
    end)

    it("tells one widget of another's range, to the nanosecond", function()
      local page <close> = open(pending, page_of_widgets() .. "#graph.depth=x&time=2,1")
      assert.equal("|false|3", page:text "output")
      assert.is_true(page:eval "late.value === null")
      assert.same({ 1, 203 }, page:eval "early.set([101, 303]), told")
      assert.matches("time=20000000.000000101,20000000.000000303", page:address())
    end)

    it("works in a frame that is given its content", function()
      local content = support.read(page_of_widgets()):gsub("&", "&amp;"):gsub('"', "&quot;")
      local page <close> = open(pending, support.write(support.scratch() .. "/outer.html",
        '<!DOCTYPE html><meta charset="utf-8"><iframe srcdoc="' .. content .. '"></iframe>'))
      page:eval "frames[0].inverted.click()"
      assert.equal("|true|3", page:eval "frames[0].document.querySelector('output').value")
      assert.same({}, page.errors)
    end)

    it("is driven by a browser that reports errors, and has a size and a theme", function()
      local page <close> = open(pending, page_of_widgets(), 360, 500)
      page:theme "dark"
      page:await "innerWidth === 360 && matchMedia('(prefers-color-scheme: dark)').matches"
      page:visit(support.write(support.scratch() .. "/broken.html", "<!DOCTYPE html><script>missing()</script>"))
      assert.matches("missing is not defined", table.concat(page.errors))
    end)
  end)
end
