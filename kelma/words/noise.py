"""Recognize laughter and interjections, which are out of vocabulary but are not new words."""

import regex

LAUGHTER = regex.compile(r"[وي]?(?:[هخعحج]{2,}|ا*ه[ايءو]*ه[هايءو]*|ا+[هخحمف]+|ي?ا+ه+|ه+م+|ا?و+ف+|و+ا+و+|ل+و+ل+)")
