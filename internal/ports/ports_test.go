package ports

import "testing"

func TestReserveSkipsReservedAndAssignedBlocks(t *testing.T) {
	reserveBlock := func(preferredPort int, assignedPorts ...int) Reservation {
		reservation, err := Reserve(preferredPort, func() []int { return assignedPorts })
		if err != nil {
			t.Fatal(err)
		}
		return reservation
	}
	first := reserveBlock(0)
	second := reserveBlock(first.FirstPort)
	first.Release()
	second.Release()
	third := reserveBlock(first.FirstPort, first.FirstPort)
	third.Release()
	if second.FirstPort == first.FirstPort || third.FirstPort == first.FirstPort {
		t.Fatalf("got the ports %d and %d, expected other blocks than %d", second.FirstPort, third.FirstPort, first.FirstPort)
	}
}
