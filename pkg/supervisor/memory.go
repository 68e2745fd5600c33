package supervisor

import (
	goruntime "runtime"
	"runtime/debug"
	"time"
)

// trimDelay after the last call, the memory that a busy spell took goes back to the system.
const trimDelay = 5 * time.Second

func trimMemory() {
	// A pooled buffer outlives one collection.
	goruntime.GC()
	debug.FreeOSMemory()
}

// stopSamplingMemory saves the tables of a profile that nothing reads. Go keeps them in any program that imports pprof.
func stopSamplingMemory() { goruntime.MemProfileRate = 0 }
