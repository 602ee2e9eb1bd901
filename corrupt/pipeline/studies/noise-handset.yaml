# The noise-and-handset paper: nine noises, 0 to 30 dB and a G.712 handset, for a fused GMM-UBM.
seed: 0
store: recipes  # keep no audio, and make each clip as it is read

# With no `corpus`, the synthetic voices speak. A source named after a noise replaces it.
sources: {}

suites:
  handsets:
    - &eight_seconds crop:8,shorter=keep
    # The paper's own filter, which is a telephone channel only at 8 kHz. `g712` is the standard's.
    - &handsets {handset: [none, {kind: g712_iir4, rate: [8000, 16000]}]}
  noises:
    - *eight_seconds
    - *handsets
    - noise:
        kind: [awgn, street_traffic, metro_interior, shopping_square, airplane_interior, train_pass,
          bus_interior, restaurant, crowd_talking]
        snr: [0, 5, 10, 15, 20, 25, 30]  # dB

features:
  - mfcc: &front_end
      coefficients: 16
      frame_ms: 16
      hop_ms: 8
      preemphasis: 0.96
      vad: false
      normalise: [cmvn, warp]
  - pncc: *front_end
classifiers:
  - gmm_ubm:256
training:  # training and enrolment pass through the handset, but get no noise
  - matched:handset

# Of each MFCC's scores with each PNCC's. The weight is the MFCC's.
fusions: [max, mean, {weighted: [0.7, 0.77, 0.8, 0.9]}]
