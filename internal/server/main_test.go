package server_test

import _ "github.com/tieout/tieout/internal/connect/duck/engine" // the test binary is also the warehouse's process
