format: 1
seed: 3
sources:
  corpus: sources/corpus
  hum: sources/hum
suites:
  stored:
  - environment:
      masked:
      - mask:n95
      - distance:0.9
      - microphone:phone
      telephone:
      - handset:g712
      - noise:hum,snr=0..20
      street:
      - noise:street_traffic,spl=55
      - noise:awgn,snr=20
      fitted:
      - room:random,rt60=0.3
      lined:
      - room:random,noise=pink,snr=10
      coded:
      - codec:mulaw
      - packet_loss:0.1
      - band_limit:3000
      higher:
      - pitch:4
      robot:
      - evc
      - clipping:0.1
      - gain:-6
      - crop:0.5
features:
- mfcc
classifiers:
- gmm:2
evaluation:
  quality_clips: 0
