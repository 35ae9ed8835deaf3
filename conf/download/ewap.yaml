# The ETH Walking Pedestrians scenes, for dataset=ewap_eth and ewap_hotel
credit: Pellegrini, Ess, Schindler and van Gool, ICCV 2009; copy kept by the OpenTraj project.
terms: No licence is stated. Cite the paper, and ask its authors before any use but research.
origin: https://raw.githubusercontent.com/crowdbotp/OpenTraj/97ec1d5e1b579f26febeaa9083705952deac338a/datasets/ETH/
files:
  seq_eth/H.txt: b6b116c0e1ff9d2b26019d7a43341d6f2518163f6c74545f55a10fd66d523020
  seq_eth/destinations.txt: d023ffefbc2db2aa90aa2db8a07974ce2822e18b44a8e7710fff10310efe396a
  seq_eth/groups.txt: adc0347d1c6d969cd41b429cabca1bf462c0b240357d155ec3a5140a2d674893
  seq_eth/info.txt: 34010c1c84cd2b1990529b1d7f1f556bc5cfed598216cd9e73ef06fdfa02971a
  seq_eth/map.png: 685906fd010c291862bb67105f772ccd2e6a3d8770c5d20e8800922d0d529c83
  seq_eth/obsmat.txt: d452ae2185ecb1164c2fdf31e75f6236f4c2ffc02c751a6b2ae921740cbc60d1
  seq_eth/reference.png: e668dd532dfb77acc49699fac2cbe13bd6ac8f97b27bbad3a21e137a9f3327d5
  seq_hotel/H.txt: b62940ea5f69c89990673f91f88724937ed41387a39d8d68ad5bbc6d5ee5c8b7
  seq_hotel/destinations.txt: b85bed344eff867cd57fa8ce0feee10dc3bd56e540db28d9da8c87621382a379
  seq_hotel/groups.txt: 96adeafaf0a4e4e86ed446f5865b990d67554059d5c47a4add4bbaa83cbd801a
  seq_hotel/info.txt: 50e8394c4320629ff659a2ed5e8a107df18021479ebb0b4193b08bf24d45da43
  seq_hotel/map.png: 4b8d1872e37851a1d84cb6cdf194375c40a36a2addf648289896ae9e779c9e75
  seq_hotel/obsmat.txt: 2b8577595204a6b780b80258fd50da35adb7293e3e06ad6f8e1b60965e7dde6e
  seq_hotel/reference.png: 4ba7e0b4616dd6a8d7afdafd1b7e73bc4958a45696a6aa475f789d042d733684
