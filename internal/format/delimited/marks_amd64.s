//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// As a signed byte, whatever is fussy is less than FUSSY_BELOW.
#define QUOTE       $0x22
#define FUSSY_BELOW $0x23

#define SPREAD(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// HALF marks the 32 bytes at in(SI), and stores its half-words at offset out.
#define HALF(in, out) \
	VMOVDQU   in(SI), Y0;                 \
	VPCMPEQB  Y0, Y11, Y1;                \
	VPCMPEQB  Y0, Y12, Y2;                \
	VPCMPEQB  Y0, Y13, Y3;                \
	VPCMPGTB  Y0, Y14, Y4;                \
	VPOR      Y1, Y2, Y1;                 \
	VPMOVMSKB Y1, AX;                     \
	VPMOVMSKB Y2, BX;                     \
	VPMOVMSKB Y3, DX;                     \
	VPMOVMSKB Y4, R8;                     \
	MOVL      AX, (marks_cuts+out)(DI);   \
	MOVL      BX, (marks_ends+out)(DI);   \
	MOVL      DX, (marks_quotes+out)(DI); \
	MOVL      R8, out(R9)

// func classifyAVX2(dst []marks, fussy, data []byte, d dialect)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-74
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), CX
	MOVQ    fussy_base+24(FP), R9
	MOVQ    data_base+48(FP), SI
	TESTQ   CX, CX
	JZ      done
	MOVBLZX d_separator+72(FP), AX
	SPREAD(X11, Y11)
	MOVBLZX d_lineEnd+73(FP), AX
	SPREAD(X12, Y12)
	MOVL    QUOTE, AX
	SPREAD(X13, Y13)
	MOVL    FUSSY_BELOW, AX
	SPREAD(X14, Y14)

word:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $marks__size, DI
	ADDQ $8, R9
	DECQ CX
	JNZ  word
	VZEROUPPER

done:
	RET

// func classifyAVX512(dst []marks, fussy, data []byte, d dialect)
TEXT ·classifyAVX512(SB), NOSPLIT, $0-74
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         fussy_base+24(FP), R9
	MOVQ         data_base+48(FP), SI
	TESTQ        CX, CX
	JZ           done
	MOVBLZX      d_separator+72(FP), AX
	VPBROADCASTB AX, Z11
	MOVBLZX      d_lineEnd+73(FP), AX
	VPBROADCASTB AX, Z12
	MOVL         QUOTE, AX
	VPBROADCASTB AX, Z13
	MOVL         FUSSY_BELOW, AX
	VPBROADCASTB AX, Z14

word:
	VMOVDQU8 (SI), Z0
	VPCMPEQB Z0, Z11, K1
	VPCMPEQB Z0, Z12, K2
	VPCMPEQB Z0, Z13, K3
	VPCMPGTB Z0, Z14, K4
	KORQ     K1, K2, K1
	KMOVQ    K1, marks_cuts(DI)
	KMOVQ    K2, marks_ends(DI)
	KMOVQ    K3, marks_quotes(DI)
	KMOVQ    K4, (R9)
	ADDQ     $64, SI
	ADDQ     $marks__size, DI
	ADDQ     $8, R9
	DECQ     CX
	JNZ      word
	VZEROUPPER

done:
	RET
