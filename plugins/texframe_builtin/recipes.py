"""The named recipes."""

from texframe import Recipe

PATTERNS = Recipe("mdlbp:radii=1,3+clbp:despike=true+mrelbp", classifier="lda", copies="0.75x,1.33x,22.5deg")
PLAIN = Recipe("mdlbp", classifier="svm")
CLASSIC = Recipe("lbp", classifier="knn", norm="l1")
