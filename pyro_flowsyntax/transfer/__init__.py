"""Tags, heads and relations for any language, learned from the treebanks of other languages.

tokens.py           reads the spelling of each word, and the punctuation beside it
arc_features.py     turns those into features that mean the same in every language, using
                    positions.py, associations.py and profiles.py
word_order.py       holds the facts of word order, given or estimated, that a network also reads
arc_network.py      encodes a sentence from its features, and scores each word's head
syntax_network.py   adds UD's tags and relations, which labels.py lists, and reads word vectors
fitted_network.py   joins a network's weights to the statistics of one text
fine_tuning.py      trains that network further, on labels or on another network's beliefs

There are two sets of weights. statistics.safetensors reads only the features, and
contextual.safetensors reads XLM-R's vectors too. NOTICE.txt has their licence and their sources.
"""
