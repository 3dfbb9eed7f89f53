#pragma once

#include "arch/architecture.h"
