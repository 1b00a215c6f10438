"""Word-level analysis: the lexicon, morphology, the error model and labels."""
