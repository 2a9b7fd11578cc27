"""A hash table of landmarks, in which each image looks up the earlier images that it may be a copy of."""

import numpy as np

from libc.stdlib cimport abs
from libc.string cimport memset

include "_layout.pxi"

ORIENTATION_BITS = MIRROR_X, MIRROR_Y, SWAP

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address) ((void) 0)
    #endif
    """
    void prefetch(const void* address) nogil

cdef enum:
    MOST_FLIPPED = 6  # a lookup also tries every combination of a few weak bits flipped
    MOST_PROBES = MOST_VIEWS << MOST_FLIPPED
    MOST_SCANNED = 16  # entries of a bucket, so that common codes cost no more than rare ones
    MOST_DIFFERENT = 16  # bits, between two codes that vote
    MOST_TALLIES = 2048  # for one image
    SLOTS = 2 * MOST_TALLIES
    SHIFT_TOLERANCE = 5 * SUBPIXELS  # between votes for one placement
    CANDIDATES = 12  # for one image
    LEAST_VOTES = 9  # a vote weighs (17 − different bits)²

cdef double LEAST_OVERLAP = 0.35  # a little below what the proof asks, as one landmark places an image roughly

cdef packed struct Entry:
    uint64_t code
    int32_t rank
    uint8_t x
    uint8_t y
    uint8_t orientation

# The votes for one placement of another image, with the pair of landmarks that agreed best.
cdef struct Tally:
    Candidate candidate  # names the other image by its rank
    int32_t votes
    int32_t best

cdef struct Ballot:
    int count
    uint16_t slots[SLOTS]  # 1 + an index into the tallies, by open addressing
    Tally tallies[MOST_TALLIES]


cdef inline int count_bits(uint64_t bits) noexcept nogil:
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


cdef inline int relative_orientation(int own, int other) noexcept nogil:
    """The orientation that turns the other image like our own: apply ``other``, then undo ``own``."""
    cdef int swap = (own ^ other) & SWAP
    return swap | (mirrors_of(own, swap) ^ mirrors_of(other, False))


cdef void vote(Ballot* ballot, const View* view, const Entry* entry, int weight) noexcept nogil:
    cdef int orientation = relative_orientation(view.orientation, entry.orientation)
    cdef int x = (SIDE - 1) * SUBPIXELS - entry.x if orientation & MIRROR_X else entry.x
    cdef int y = (SIDE - 1) * SUBPIXELS - entry.y if orientation & MIRROR_Y else entry.y
    if orientation & SWAP:
        x, y = y, x
    cdef int shift_x = x - view.x, shift_y = y - view.y, side = SIDE * SUBPIXELS
    if (side - abs(shift_x)) * (side - abs(shift_y)) < LEAST_OVERLAP * side * side:
        return
    cdef uint32_t slot = ((<uint32_t> entry.rank * 8 + orientation) * 2654435761U >> 16) % SLOTS  # Knuth's hash
    cdef Tally* tally
    cdef Candidate* placed
    while ballot.slots[slot]:
        tally = &ballot.tallies[ballot.slots[slot] - 1]
        placed = &tally.candidate
        if (
            placed.other == entry.rank
            and placed.orientation == orientation
            and abs(placed.other_x - placed.x - shift_x) <= SHIFT_TOLERANCE
            and abs(placed.other_y - placed.y - shift_y) <= SHIFT_TOLERANCE
        ):
            break
        slot = (slot + 1) % SLOTS
    else:
        if ballot.count == MOST_TALLIES:
            return
        tally = &ballot.tallies[ballot.count]
        tally.votes = tally.best = 0
        ballot.count += 1
        ballot.slots[slot] = ballot.count
    tally.votes += weight
    if weight > tally.best:
        tally.best = weight
        tally.candidate = Candidate(-1, entry.rank, orientation, view.x, view.y, x, y)


cdef class LandmarkIndex:
    """Holds the landmarks of the first ``indexed`` images of ``order``. An image's place in that order is its rank."""

    cdef const uint8_t[:, ::1] signatures
    cdef const int64_t[::1] order
    cdef uint32_t[::1] starts  # bucket k is entries[starts[k]:starts[k + 1]], by rising rank
    cdef uint8_t[::1] storage
    cdef Entry* entries
    cdef int key_bits
    cdef int flipped

    def __init__(self, signatures, order, Py_ssize_t indexed):
        self.signatures, self.order = signatures, order
        # There is about a bucket for each entry. Longer keys are more easily spoilt by noise, so they get more probes.
        self.key_bits = min(max(int(indexed * MOST_VIEWS // 2).bit_length(), 12), KEY_BITS)
        self.flipped = min(max(self.key_bits // 2 - 4, 3), MOST_FLIPPED)
        self.starts = np.zeros((1 << self.key_bits) + 2, np.uint32)
        self.storage = np.empty((indexed * MOST_VIEWS // 2 + 1) * sizeof(Entry), np.uint8)
        self.entries = <Entry*> &self.storage[0]
        with nogil:
            self.fill(indexed)

    cdef inline const Signature* signature(self, Py_ssize_t rank) noexcept nogil:
        return <const Signature*> &self.signatures[self.order[rank], 0]

    cdef void fill(self, Py_ssize_t indexed) noexcept nogil:
        """A counting sort, by key, of each landmark's standard view."""
        cdef uint32_t* starts = &self.starts[0]
        cdef uint32_t key, mask = (1 << self.key_bits) - 1
        cdef Py_ssize_t rank
        cdef int landmark
        cdef const View* view
        cdef Entry* entry
        for rank in range(indexed):
            for landmark in range(self.signature(rank).view_count // 2):
                starts[(self.signature(rank).views[2 * landmark].code & mask) + 2] += 1
        for key in range(mask + 1):
            starts[key + 2] += starts[key + 1]
        for rank in range(indexed):
            for landmark in range(self.signature(rank).view_count // 2):
                view = &self.signature(rank).views[2 * landmark]
                key = view.code & mask
                entry = &self.entries[starts[key + 1]]
                starts[key + 1] += 1
                entry.code, entry.rank = view.code, rank
                entry.x, entry.y, entry.orientation = view.x, view.y, view.orientation

    cdef int probe_keys(self, uint32_t* keys, const View* view, int flipped) noexcept nogil:
        """The view's key, with every combination of its weakest bits flipped."""
        cdef int count = 1, weak, at
        keys[0] = view.code & ((1 << self.key_bits) - 1)
        for weak in range(WEAK_BITS):
            if view.weakest[weak] < self.key_bits and count < 1 << flipped:
                for at in range(count):
                    keys[count + at] = keys[at] ^ (1 << view.weakest[weak])
                count *= 2
        return count

    cdef inline uint32_t earlier_end(self, uint32_t start, uint32_t end, Py_ssize_t rank) noexcept nogil:
        cdef uint32_t middle
        while start < end:
            middle = start + (end - start) // 2
            if self.entries[middle].rank < rank:
                start = middle + 1
            else:
                end = middle
        return end

    cdef void gather_votes(self, Ballot* ballot, Py_ssize_t rank) noexcept nogil:
        cdef const Signature* signature = self.signature(rank)
        cdef uint32_t keys[MOST_PROBES]
        cdef uint32_t starts[MOST_PROBES]
        cdef uint32_t ends[MOST_PROBES]
        cdef uint8_t owners[MOST_PROBES]
        cdef uint32_t start, end, place
        cdef int at, count = 0, filled = 0, added, probe, different
        cdef const View* view
        for at in range(signature.view_count):
            # A second view is right less often than a standard one, so it gets a quarter of the probes.
            added = self.probe_keys(keys + count, &signature.views[at], self.flipped - 2 * (at % 2))
            for probe in range(count, count + added):
                owners[probe] = at
            count += added
        # Separate passes let the processor wait for many buckets' memory at once.
        for probe in range(count):
            start, end = self.starts[keys[probe]], self.starts[keys[probe] + 1]
            starts[filled], ends[filled], owners[filled] = start, end, owners[probe]
            filled += end > start
        for probe in range(filled):
            prefetch(&self.entries[starts[min(probe + 16, filled - 1)]])
            view = &signature.views[owners[probe]]
            start, end = starts[probe], ends[probe]
            if end - start > MOST_SCANNED:
                end = self.earlier_end(start, end, rank)
                start = end - min(end - start, <uint32_t> MOST_SCANNED)
            for place in range(start, end):
                different = count_bits(view.code ^ self.entries[place].code)
                if different <= MOST_DIFFERENT and self.entries[place].rank < rank:
                    vote(ballot, view, &self.entries[place], (MOST_DIFFERENT + 1 - different) ** 2)

    def candidates(self, Py_ssize_t first, Py_ssize_t last):
        """A table of `Candidate` rows for each image of ranks first..last − 1: best first, and padded with −1."""
        found = np.full((last - first, CANDIDATES, sizeof(Candidate) // sizeof(int32_t)), -1, np.int32)
        cdef int32_t[:, :, ::1] rows = found
        cdef uint8_t[::1] memory = np.empty(sizeof(Ballot), np.uint8)
        cdef Ballot* ballot = <Ballot*> &memory[0]
        cdef Tally* best
        cdef Py_ssize_t rank
        cdef int choice, at
        with nogil:
            for rank in range(first, last):
                ballot.count = 0
                memset(ballot.slots, 0, sizeof(ballot.slots))
                self.gather_votes(ballot, rank)
                for choice in range(min(ballot.count, <int> CANDIDATES)):
                    best = &ballot.tallies[0]
                    for at in range(ballot.count):
                        if ballot.tallies[at].votes > best.votes:
                            best = &ballot.tallies[at]
                    if best.votes < LEAST_VOTES:
                        break
                    best.votes = 0
                    best.candidate.image, best.candidate.other = self.order[rank], self.order[best.candidate.other]
                    (<Candidate*> &rows[rank - first, choice, 0])[0] = best.candidate
        return found
