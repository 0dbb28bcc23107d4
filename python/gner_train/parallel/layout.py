"""Where a batch's pieces, words, labels and branches lie when its windows are put end to end."""

from ..attention import ranges
from .windows import Branch, Window


class Layout:
    def __init__(self, windows: list[Window], branches: list[list[Branch]]) -> None:
        """`branches` has, for each window, those that the decoder is to read."""
        self.windows = windows
        self.piece_ranges = ranges([len(window.source) for window in windows])
        self.word_ranges = ranges([len(window.words) for window in windows])
        self.label_ranges = ranges([len(window.labels) for window in windows])
        self.branch_ranges = ranges([len(own) for own in branches])

        self.word_pieces: list[range] = []
        self.label_pieces: list[range] = []
        self.branches: list[Branch] = []
        self.sentence_ends: list[int] = []
        """For each branch, one past its sentence's last word."""
        self.branch_labels: list[range] = []
        """For each branch, the labels of its window's prompt."""
        for index, window in enumerate(windows):
            pieces = self.piece_ranges[index]
            first_word = self.word_ranges[index].start
            self.word_pieces += [pieces[start:end] for start, end in window.words]
            self.label_pieces += [pieces[start:end] for start, end in window.labels]
            for branch in branches[index]:
                self.branches.append(tuple(first_word + word for word in branch))
                self.sentence_ends.append(first_word + window.sentence_end(branch[0]))
                self.branch_labels.append(self.label_ranges[index])
