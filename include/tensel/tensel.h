// All of Tensel.
#pragma once

#include "tensel/compile.h"
#include "tensel/device.h"
#include "tensel/dtype.h"
#include "tensel/elementwise.h"
#include "tensel/error.h"
#include "tensel/files.h"
#include "tensel/image.h"
#include "tensel/inspect.h"
#include "tensel/kernel.h"
#include "tensel/layout.h"
#include "tensel/module.h"
#include "tensel/ops.h"
#include "tensel/reduce.h"
#include "tensel/tensor.h"
