"""Item content as TF-IDF vectors."""

import numpy as np
from scipy.sparse import csr_array

from recgrid import Features, Skip, columns_of, words

LIBRARIES = {"sklearn.feature_extraction.text": "scikit-learn"}


def tfidf(features: Features, most_terms: int | None = None) -> csr_array:
    """items x terms, at unit length. A term is a word that is no stop word, or an attribute's value."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    attributes, documents = features.indicators(), features.documents()

    def terms(item: int) -> list[str]:
        item_words = [word for word in words(documents[item]) if word not in ENGLISH_STOP_WORDS]
        return item_words + [f"#{value}" for value in columns_of(attributes, item)]

    items = range(features.size)
    if not any(map(terms, items)):
        raise Skip("the item features hold no words or tags; give --items FILE with some")
    return csr_array(TfidfVectorizer(analyzer=terms, dtype=np.float32, max_features=most_terms).fit_transform(items))


def tfidf_memory(features: Features) -> float:
    return 2000 * features.size + 120 * features.tag_count + 10 * features.text_length
