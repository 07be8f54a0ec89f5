package lockstep_test

import "github.com/lockstep/lockstep"

// This is the whole of the lockstep command. The folder examples has some with extensions.
func ExampleMain() {
	lockstep.Main()
}
