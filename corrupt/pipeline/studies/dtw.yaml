# The DTW paper: pairs of one sentence, compared by warped MFCCs and pitch, in quiet and in babble.
seed: 0
store: audio

# With no `corpus`, the synthetic voices speak. A corpus needs speakers who repeat the same texts.
sources: {}

suites:
  babble:
    - &babble noise:babble,corpus=corpus,snr=10  # of background speakers; the paper gives no SNR

features:
  - &tracks mfcc:14+pitch:normalise=cmvn
  - pitch
classifiers:
  - mean_pitch
  - dtw: [sum, centroid, mahalanobis]  # the last two shift by statistics of the test trials

# Training sets the threshold of `fpr` and `fnr`, and the statistics of pairs.
training: [clean, multi, babble]
mixes:
  multi: [clean, *babble]
  babble: [*babble]

evaluation:
  trials: same_text
  sides: both  # both clips of a pair are in babble, or neither
  only:
    - feature: *tracks
    - {feature: pitch, classifier: mean_pitch}
