"""The named recipes."""

from texframe import Recipe

NEURAL = Recipe("neural", classifier="lda")
