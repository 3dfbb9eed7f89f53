---@meta

---@class perf.core
---@field text perf.core.text

---perf script's text.
---@class perf.core.text
---On failure `printer` gives nil, the reason, and whether the options are at fault.
---@field printer fun(session: perf.Session, options: table<string, any>): perf.Printer?, string, boolean
---@field data_source_text fun(data_src: integer): string
---@field register_text fun(e: perf.Event, of_user: boolean): string its `uregs`, or its `iregs`

---@class perf.Printer
---@field fill fun(self: perf.Printer, size: integer): boolean prints until it holds so much; false at the end
---@field take fun(self: perf.Printer): string
---@field write_to fun(self: perf.Printer, file: file*): boolean?, string? writes what `take` would give
---@field guest_samples fun(self: perf.Printer): integer how many it has left out
