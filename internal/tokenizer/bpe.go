package tokenizer

import (
	"fmt"
	"unicode/utf8"
)

// none stands for no token, and for no neighbour.
const none = -1

// bpe is the model, which turns one word into tokens.
type bpe struct {
	byteIDs     [256]int32
	merges      map[[2]int32]merge
	wholeWords  map[string]int32 // every token, if ignore_merges is set
	unknown     int32
	fuseUnknown bool
}

// A merge joins two tokens into the token id. The lowest rank goes first.
type merge struct{ rank, id int32 }

// A link is a token in a word's doubly linked list.
type link struct{ id, previous, next int32 }

// A merger applies a model's merges in O(n log n) time, and keeps its memory between words.
type merger struct {
	model *bpe
	links []link
	queue mergeQueue
}

// appendWord appends the tokens of a word to ids.
func (m *merger) appendWord(ids []int32, word []byte) ([]int32, error) {
	if id, found := m.model.wholeWords[string(word)]; found {
		return append(ids, id), nil
	}
	if err := m.spell(word); err != nil || len(m.links) == 0 {
		return ids, err
	}
	for at := range m.links {
		m.offer(int32(at))
	}
	for len(m.queue) > 0 {
		rank, at := m.queue.pop()
		// A neighbour may have been merged since this one was offered.
		if found, ok := m.mergeAt(at); ok && found.rank == rank {
			m.join(at, found.id)
		}
	}
	for at := int32(0); at != none; at = m.links[at].next {
		ids = append(ids, m.links[at].id)
	}
	return ids, nil
}

// spell starts the list with a token for each byte. A byte that has none is unknown or left out, as in the real library.
func (m *merger) spell(word []byte) error {
	m.links = m.links[:0]
	valid, afterUnknown := utf8.Valid(word), false
	for _, b := range word {
		id := m.model.byteIDs[b]
		known := id != none
		if !known && !valid {
			return fmt.Errorf("the text is not UTF-8 in %.40q, and the tokeniser has no token for the byte %#02x: convert the text to UTF-8", word, b)
		}
		if !known && (!afterUnknown || !m.model.fuseUnknown) {
			id = m.model.unknown
		}
		if at := int32(len(m.links)); id != none {
			m.links = append(m.links, link{id, at - 1, at + 1})
		}
		afterUnknown = !known
	}
	if len(m.links) > 0 {
		m.links[len(m.links)-1].next = none
	}
	return nil
}

// mergeAt returns the merge of a token with the one that follows it.
func (m *merger) mergeAt(at int32) (merge, bool) {
	if at == none || m.links[at].next == none {
		return merge{}, false
	}
	found, ok := m.model.merges[[2]int32{m.links[at].id, m.links[m.links[at].next].id}]
	return found, ok
}

func (m *merger) offer(at int32) {
	if found, ok := m.mergeAt(at); ok {
		m.queue.push(found.rank, at)
	}
}

func (m *merger) join(at, id int32) {
	left := &m.links[at]
	right := &m.links[left.next]
	left.id, left.next, right.next = id, right.next, none
	if left.next != none {
		m.links[left.next].previous = at
	}
	m.offer(left.previous)
	m.offer(at)
}

// A mergeQueue is a binary heap, ordered by rank and then by place. container/heap would allocate for each entry.
type mergeQueue []uint64

func (q *mergeQueue) push(rank, at int32) {
	h := append(*q, uint64(rank)<<32|uint64(at))
	for i := len(h) - 1; i > 0 && h[i] < h[(i-1)/2]; i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*q = h
}

func (q *mergeQueue) pop() (rank, at int32) {
	h := *q
	top := h[0]
	h[0], h = h[len(h)-1], h[:len(h)-1]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1] < h[child] {
			child++
		}
		if h[i] <= h[child] {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*q = h
	return int32(top >> 32), int32(uint32(top))
}
