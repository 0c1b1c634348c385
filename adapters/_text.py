"""Item content as TF-IDF vectors."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Features, Skip, columns_of, words

LIBRARIES = {"sklearn.feature_extraction.text": "scikit-learn"}


def tfidf(features: Features) -> csr_array:
    """items x terms, at unit length. A term is a word that is no stop word, or an attribute's value."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    attributes = features.indicators()
    terms = [
        [word for word in words(text) if word not in ENGLISH_STOP_WORDS]
        + [f"#{value}" for value in columns_of(attributes, item)]
        for item, text in enumerate(features.documents())
    ]
    if not any(terms):
        raise Skip("the item features hold no words or tags; give --items FILE with some")
    return csr_array(TfidfVectorizer(analyzer=list, dtype=np.float32).fit_transform(terms))
