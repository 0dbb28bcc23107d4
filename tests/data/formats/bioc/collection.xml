<?xml version="1.0"?><!DOCTYPE collection SYSTEM "BioC.dtd">
<collection><document><id>7</id>
<passage><offset>0</offset><text>Zo&#235; &amp; co</text>
<annotation><infon key="type">PER</infon><location offset="0" length="3"/><text>Zoë</text></annotation>
</passage>
<passage><offset>18</offset><text>Bank of Peru</text>
<annotation><infon key="type">ORG</infon><location offset="9" length="12"/><text>Bank of Peru</text></annotation>
<annotation><infon key="type">GAP</infon><location offset="9" length="4"/><location offset="17" length="4"/><text>Bank Peru</text></annotation>
</passage></document></collection>
