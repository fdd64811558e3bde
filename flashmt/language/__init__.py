"""Knowledge about natural languages: tags, rules, word frequencies, lemmas and detection."""
