#pragma once

#include "export/json.h"
#include "export/json_lines.h"
