# Past the papers: four fused GMM-UBMs, trained and enrolled on corrupted copies, with no download.
# The system is the row with `wiener`, training `multi` and a fusion.
# The baseline is `mfcc` with no enhancer, trained `clean`.
seed: 0
store: recipes  # keep no audio, and make each clip as it is read

# With no `corpus`, the synthetic voices speak. A source named `crowd_talking` replaces that noise.
sources: {}

suites:
  corrupted:
    - - mask:n95
      - noise: {kind: awgn, snr: [20, 10, 0], level: rms}
      - noise: {kind: crowd_talking, snr: [10, 0], level: rms}
      # As long as a small church rings. For a measured room, put `church: FILE.wav` under
      # `sources`, and `rir:church` here.
      - room:random,rt60=1.3

enhancers: [none, wiener]
features:
  - mfcc  # the loud frames alone, for clean speech
  - pncc:deltas=1  # for noise
  - pncc:30,hop_ms=20,normalise=none  # keeps the voice's mean spectrum, for rooms
  - gtcc:40,bands=80,frame_ms=50,hop_ms=20,vad=false  # resolves harmonics, for strong noise
classifiers: [gmm_ubm]
fusions:
  - mean:over=all,standardise=true

training: [clean, multi]
mixes:
  multi:  # one copy of the background and the enrolment under each
    - clean
    - noise:awgn,snr=10..25
    - noise:awgn,snr=0..10
    - noise:pink,snr=0..20
    - noise:babble,corpus=corpus,snr=0..15  # of the background speakers
    - room:random,rt60=0.3..1.5
    - room:random,rt60=0.3..1.5 noise:pink,snr=5..25
