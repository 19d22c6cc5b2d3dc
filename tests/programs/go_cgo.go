// Blocks one goroutine in C, and one in Go code that C has called. Then it prints "ready".
package main

/*
#include <unistd.h>

extern void calledBack(void);

static __attribute__((noinline)) int wait_in_c(void) { return pause() + 1; }
static __attribute__((noinline)) int call_back(void) { calledBack(); return 1; }
*/
import "C"

import (
	"fmt"
	"time"
)

//export calledBack
func calledBack() { time.Sleep(time.Hour) }

//go:noinline
func blockInC() { C.wait_in_c() }

//go:noinline
func passThroughC() { C.call_back() }

func main() {
	go blockInC()
	go passThroughC()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
