import re

from fitgrade.course import Mistake

keeps_case = Mistake(
    "keeps-case", "Capital letters are kept. Are 'To' and 'to' one word or two?", share=0.5
).of("words", lambda text: re.findall("[A-Za-z]+", text))
splits_on_spaces = Mistake(
    "splits-on-spaces", "Only spaces end a word here. What else can stand between two words?"
).of("words", lambda text: text.lower().split())
ignores_ties = Mistake(
    "ignores-ties", "Equally common words stay in the order given. Which order is asked for?"
).of("commonest", lambda counts, k: sorted(counts, key=counts.get, reverse=True)[:k])
