# The disguised-voices paper: high, low and robot voices in emotional speech, for a CNN-SVM.
# `cnn_svm` needs the torch extra: in a clone, pip install '.[torch]'
seed: 0
store: audio

# With no `corpus`, the synthetic voices speak. A corpus needs the columns emotion and text.
sources: {}
manifest:
  split: emotion_and_text  # enrol on neutral speech; test on other emotions and other sentences

suites:
  disguises:
    - - pitch:4  # semitones; the paper gives no settings
      - pitch:-4
      - evc

# The paper's feature "PLDA" is i-vectors scored by PLDA.
features:
  - mfcc:deltas=2
  - lpc
  - dwpd
  - dct
  - ivector
classifiers: [cnn_svm, plda]

# The paper leaves open whether its training speech is disguised too, so both are run.
training:
  - clean
  - matched:pitch+evc

evaluation:
  breakdowns: [emotion]
  only:
    - classifier: cnn_svm
    - {feature: ivector, classifier: plda}
