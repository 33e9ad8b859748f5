"""Worked solutions of small exercises, as sections that the output layer renders."""
