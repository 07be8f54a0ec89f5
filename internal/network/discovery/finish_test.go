package discovery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func following(t *testing.T, run string) *Member {
	m := start(t, Config{})
	m.Follow(run)
	m.lastStarted[run] = 1
	return m
}

func TestTheNewsOfAFinishReachesMembersAddressesAndThoseWhoJoinLater(t *testing.T) {
	coordinator := start(t, Config{Run: "run", Port: 7001})
	member, lost := start(t, Config{}), following(t, "run")
	member.Join([]string{coordinator.Address()})
	awaitCoordinator(t, member)
	awaitMember(t, coordinator, member)
	require.False(t, member.Finished())

	coordinator.Finish(t.Context(), "run", []string{"no address", lost.Address()})
	await(t, member, member.Finished)
	await(t, lost, lost.Finished)
	late := start(t, Config{})
	late.Join([]string{lost.Address()})
	await(t, late, late.Finished)
}

func TestAMemberThatKnowsOfTheFinishGossipsIt(t *testing.T) {
	knowing, other := following(t, "run"), following(t, "run")
	other.Join([]string{knowing.Address()})
	awaitMember(t, knowing, other)
	awaitMember(t, other, knowing)
	knowing.hear(finish{"run", 1}.encode(), false)
	await(t, other, other.Finished)
}

func TestOnlyTheLatestNewsOfItsOwnRunEndsAMember(t *testing.T) {
	news := finish{"run", 5}.encode()
	stranger, waiting, extended := following(t, "another run"), start(t, Config{}), following(t, "run")
	stranger.hear(news, true)
	assert.False(t, stranger.Finished())
	waiting.hear(news, false)
	assert.False(t, waiting.Finished(), "it only has the port of one of that run's workers")

	extended.hear(news, false)
	require.True(t, extended.Finished())
	extended.Join([]string{start(t, Config{Run: "run", Port: 7001}).Address()})
	awaitCoordinator(t, extended)
	assert.False(t, extended.Finished(), "the run has been made longer")
}
