package lockstep_test

import "github.com/lockstep/lockstep"

// This is the whole of the lockstep command.
func ExampleMain() {
	lockstep.Main()
}
