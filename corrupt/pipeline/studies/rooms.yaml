# The rooms paper: random rooms with MUSAN noise, and four adaptive filters in three wirings.
seed: 0
store: recipes  # keep no audio, and make each clip as it is read

# With no `corpus`, the synthetic voices speak; with no `musan`, its built-in stand-in.
sources: {}

suites:
  rooms:
    - room:random,noise=musan

enhancers:
  - none
  - lms: &wirings
      - {}  # blind
      - {reference: noise}  # an oracle: it hears a second microphone at the noise source
      - {reference: clean, preset: paper}  # the paper's, an oracle: it is given the clean speech
  - nlms: *wirings
  - klms: *wirings
  - nklms: *wirings

# The paper's other recognisers are pretrained. Uncomment those that you want: each is downloaded,
# and needs the extra named beside it. Many were trained with MUSAN, which flatters them here.
features:
  - ivector
  # - speechbrain:xvector  # torch
  # - speechbrain:ecapa  # torch
  # - onnx:resnet34  # onnx
classifiers:
  - plda
  # - cosine:plain  # how ECAPA and ResNet embeddings are usually scored

evaluation:
  sides: both  # as in the paper, enrolment clips are in rooms of their own, and filtered
  background_enhanced: false  # the recogniser is trained once, on speech as it was recorded
  quality: [snr, sdr, stoi]  # the paper also has pesq, which needs the pesq extra
  quality_clips: 50
