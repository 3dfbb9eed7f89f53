// Calls descend 3,000 times, deep enough for the stack to grow on the way.
package main

//go:noinline
func descend(depth int) int {
	var frame [64]int
	if depth == 1 {
		return 0
	}
	frame[depth%64] = descend(depth - 1)
	return frame[depth%63]
}

func main() { descend(3000) }
